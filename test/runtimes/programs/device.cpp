// Tells the stand-in nvidia-smi what a CUDA program would have allocated.
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

static long mebibytes = 0;

extern "C" long bytes_in_use() { return mebibytes << 20; }

static void allocate(long more) {
  mebibytes += more;
  FILE *table = std::fopen(std::getenv("STANDIN_GPU_TABLE"), "w");
  if (std::getenv("STANDIN_GPU_UNCOUNTED")) std::fprintf(table, "%d, GPU-bbbb, [N/A]\n", getpid());
  else std::fprintf(table, "%d, GPU-bbbb, %ld\n", getpid(), mebibytes);
  std::fclose(table);
}

int main() {
  int steps = 100;
  allocate(300);
  allocate(64);
  allocate(-16);
  for (int step = 0; step < steps; step++) {
    allocate(2);
  }
}
