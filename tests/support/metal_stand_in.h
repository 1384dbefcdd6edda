// As much of Metal as the kernels use, on the CPU. metal_stand_in.py puts MLX's text and a main() after it.
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if __SSE__
#include <xmmintrin.h>
#endif

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
struct uint3 {
  uint x, y, z;
};

template <class To, class From> To as_type(From from) { return __builtin_bit_cast(To, from); }

namespace stand_in {
enum { WIDTH = 32, MOST_THREADS = 1024 };

struct Place {
  uint group, groups, rank, position;
};

struct SimdGroup {
  pthread_barrier_t barrier;
  uint64_t posted[2][WIDTH];  // the number of an exchange, and a lane's value for it
};

static pthread_barrier_t group_barrier;
static SimdGroup simd_groups[MOST_THREADS / WIDTH];
static thread_local uint rank, exchanges;
static void run(Place place, char** buffers);

// Gives each lane the values of all. Like Metal's shuffles it orders no memory, so it hides no race.
inline void exchange(uint value, uint* values) {
  const uint64_t number = ++exchanges;
  uint64_t* posted = simd_groups[rank / WIDTH].posted[number % 2];
  __atomic_store_n(posted + rank % WIDTH, number << 32 | value, __ATOMIC_RELAXED);
  for (int lane = 0; lane < WIDTH; lane++) {
    uint64_t seen;
    while ((seen = __atomic_load_n(posted + lane, __ATOMIC_RELAXED)) >> 32 != number) sched_yield();
    values[lane] = uint(seen);
  }
}

struct Work {
  Place place;
  char** buffers;
};

inline void* start(void* given) {
  const Work* work = (Work*)given;
  rank = work->place.rank;
#if __SSE__
  _mm_setcsr(_mm_getcsr() | 0x8040);  // Apple GPUs flush subnormal numbers to zero
#endif
  run(work->place, work->buffers);
  return nullptr;
}

// `grid` counts threads, and the last group is short if they do not fill it. Groups run one after another.
inline void dispatch(uint grid, uint group_size, bool concurrent, char** buffers) {
  const uint groups = (grid + group_size - 1) / group_size;
  for (uint group = 0; group < groups; group++) {
    const uint first = group * group_size, size = grid - first < group_size ? grid - first : group_size;
    pthread_barrier_init(&group_barrier, nullptr, size);
    for (uint k = 0; k < size; k += WIDTH) {
      memset(simd_groups[k / WIDTH].posted, 0, sizeof simd_groups->posted);
      pthread_barrier_init(&simd_groups[k / WIDTH].barrier, nullptr, size - k < WIDTH ? size - k : WIDTH);
    }
    pthread_t threads[MOST_THREADS];
    Work work[MOST_THREADS];
    for (uint k = 0; k < size; k++) {
      work[k] = {{group, groups, k, first + k}, buffers};
      if (concurrent) pthread_create(threads + k, nullptr, start, work + k);
      else start(work + k);
    }
    for (uint k = 0; concurrent && k < size; k++) pthread_join(threads[k], nullptr);
  }
}

// The arguments are grid, group size, concurrency and each buffer's bytes. The buffers come in and go out in order.
inline int main(int count, char** arguments) {
  char *buffers[31], **sizes = arguments + 4;
  for (int k = 0; k < count - 4; k++) {
    buffers[k] = (char*)malloc(atol(sizes[k]));
    if (fread(buffers[k], 1, atol(sizes[k]), stdin) != size_t(atol(sizes[k]))) return 1;
  }
  dispatch(atoi(arguments[1]), atoi(arguments[2]), atoi(arguments[3]), buffers);
  for (int k = 0; k < count - 4; k++) {
    fwrite(buffers[k], 1, atol(sizes[k]), stdout);
    free(buffers[k]);
  }
  return 0;
}
}  // namespace stand_in

namespace metal {
namespace mem_flags {
enum { mem_none, mem_device, mem_threadgroup };
}

inline float fabs(float x) { return fabsf(x); }
inline float floor(float x) { return floorf(x); }
inline float rint(float x) { return rintf(x); }
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }

namespace precise {
inline float divide(float a, float b) { return a / b; }
inline float sqrt(float x) { return sqrtf(x); }
}  // namespace precise

inline void threadgroup_barrier(int) { pthread_barrier_wait(&stand_in::group_barrier); }
inline void simdgroup_barrier(int) {
  pthread_barrier_wait(&stand_in::simd_groups[stand_in::rank / stand_in::WIDTH].barrier);
}

template <class T> T simd_shuffle(T value, ushort lane) {
  uint values[stand_in::WIDTH];
  if (lane >= stand_in::WIDTH) abort();
  stand_in::exchange(as_type<uint>(value), values);
  return as_type<T>(values[lane]);
}

template <class T> T simd_shuffle_xor(T value, ushort mask) {
  return simd_shuffle(value, stand_in::rank % stand_in::WIDTH ^ mask);
}

inline uint simd_max(uint value) {
  uint values[stand_in::WIDTH];
  stand_in::exchange(value, values);
  for (uint other : values) value = other > value ? other : value;
  return value;
}
}  // namespace metal

#define device
#define constant
#define thread
#define threadgroup
#define double metal_has_no_double
