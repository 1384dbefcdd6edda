// A stand-in for Apple's libmetalirconverter, with the signatures of metal_irconverter.h.
// Its "metallib" is the container, followed by the layout that it chose and the length of that layout.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE = 8, SRV = 3, UAV = 4, RAW_SRV_IN_DXIL = 4, FP64_USAGE = 19, KEEP_NAN = 1 << 9, MOST = 64 };

typedef struct { uint32_t type, space, slot, offset; uint64_t size; const char* name; } Location;
typedef struct { uint8_t* code; size_t size; uint32_t count, flags; Location locations[MOST]; } Thing;

int alive;  // objects that have not been destroyed

static Thing* create(void) { alive++; return calloc(1, sizeof(Thing)); }
static void destroy(Thing* thing) { alive--; free(thing); }

static const uint32_t* part(const Thing* object, const char* name) {
  const uint32_t* header = (const uint32_t*)object->code;
  for (uint32_t k = 0; k < header[7]; k++)
    if (!memcmp(object->code + header[8 + k], name, 4)) return (const uint32_t*)(object->code + header[8 + k] + 8);
  abort();
}

Thing* IRCompilerCreate(void) { return create(); }
Thing* IRMetalLibBinaryCreate(void) { return create(); }
Thing* IRShaderReflectionCreate(void) { return create(); }
void IRCompilerDestroy(Thing* compiler) { destroy(compiler); }
void IRMetalLibBinaryDestroy(Thing* binary) { destroy(binary); }
void IRShaderReflectionDestroy(Thing* reflection) { destroy(reflection); }
void IRErrorDestroy(Thing* error) { destroy(error); }
void IRObjectDestroy(Thing* object) { free(object->code); destroy(object); }
void IRCompilerSetCompatibilityFlags(Thing* compiler, uint32_t flags) { compiler->flags = flags; }
uint32_t IRErrorGetCode(const Thing* error) { return error->flags; }

Thing* IRObjectCreateFromDXIL(const uint8_t* code, size_t size, uint32_t ownership) {
  Thing* object = create();
  object->code = memcpy(malloc(size), code, object->size = size);
  return object;
}

Thing* IRCompilerAllocCompileAndLink(Thing* compiler, const char* entry, const Thing* input, Thing** error) {
  bool has_doubles = *part(input, "SFI0") & 1;
  if (has_doubles || !(compiler->flags & KEEP_NAN)) {
    (*error = create())->flags = has_doubles ? FP64_USAGE : 0;
    return NULL;
  }
  Thing* output = IRObjectCreateFromDXIL(input->code, input->size, 1);
  const uint32_t *state = part(input, "PSV0"), *table = state + 1 + *state / 4;
  output->count = table[0];
  for (uint32_t k = 0; k < output->count; k++) {  // laid out backwards, so that a host which guesses goes wrong
    const uint32_t* row = table + 2 + k * table[1] / 4;
    output->locations[k] = (Location){row[0] == RAW_SRV_IN_DXIL ? SRV : UAV, row[1], row[2], 24 * (table[0] - 1 - k), 24};
  }
  return output;
}

bool IRObjectGetMetalLibBinary(const Thing* object, uint32_t stage, Thing* binary) {
  *binary = *object;
  return stage == COMPUTE;
}

bool IRObjectGetReflection(const Thing* object, uint32_t stage, Thing* reflection) {
  return IRObjectGetMetalLibBinary(object, stage, reflection);
}

size_t IRShaderReflectionGetResourceCount(const Thing* reflection) { return reflection->count; }
const char* IRShaderReflectionGetEntryPointFunctionName(const Thing* reflection) { return "converted"; }

void IRShaderReflectionGetResourceLocations(const Thing* reflection, Location* locations) {
  memcpy(locations, reflection->locations, reflection->count * sizeof(Location));
}

size_t IRMetalLibGetBytecodeSize(const Thing* binary) { return binary->size + binary->count * sizeof(Location) + 1; }

size_t IRMetalLibGetBytecode(const Thing* binary, uint8_t* bytes) {
  size_t size = IRMetalLibGetBytecodeSize(binary);
  memcpy(bytes, binary->code, binary->size);
  memcpy(bytes + binary->size, binary->locations, binary->count * sizeof(Location));
  bytes[size - 1] = binary->count;
  return size;
}
