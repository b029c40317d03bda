#pragma once

namespace fcnseg {

// Opens /dev/null on each of the descriptors 0 to 2 that is closed. Otherwise the next file or
// socket would get that number, and receive whatever the process logs.
void ReserveStandardDescriptors();

}  // namespace fcnseg
