#include "base/standard_descriptors.h"

#include <fcntl.h>
#include <unistd.h>

namespace fcnseg {

void ReserveStandardDescriptors() {
  // open returns the lowest free descriptor, so this cannot replace another thread's file.
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDWR);
  if (descriptor >= 0) close(descriptor);
}

}  // namespace fcnseg
