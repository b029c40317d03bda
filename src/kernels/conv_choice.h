#pragma once

#include <string>
#include <vector>

#include "kernels/convolution.h"

namespace fcnseg::kernels {

// Every algorithm that can run the shape, each with its best arithmetic on this CPU.
[[nodiscard]] std::vector<ConvMethod> MethodsFor(const ConvShape& shape, Precision precision);

// The fastest, judged from the shapes alone so that results repeat.
[[nodiscard]] ConvMethod ChooseMethod(const ConvShape& shape, Size output, Precision precision);

// Likewise in training, where weights serve one batch of so many images.
[[nodiscard]] std::vector<ConvMethod> TrainingMethodsFor(const ConvShape& shape,
                                                         Precision precision);
[[nodiscard]] ConvMethod ChooseTrainingMethod(const ConvShape& shape, Size output, int images,
                                              Precision precision);

// And for FilterGradient().
[[nodiscard]] std::vector<ConvMethod> FilterGradientMethodsFor(const ConvShape& shape, Size output,
                                                               int images, Precision precision);
[[nodiscard]] ConvMethod ChooseFilterGradientMethod(const ConvShape& shape, Size output, int images,
                                                    Precision precision);

// The products that a run takes, without Winograd's pairing and the transforms.
[[nodiscard]] double CountMultiplyAdds(const ConvMethod& method, const ConvShape& shape,
                                       Size output);

// As in "F(4x4) int16".
[[nodiscard]] std::string NameOf(const ConvMethod& method);

}  // namespace fcnseg::kernels
