/* tests/sample/test_offsets.py checks these against the headers of each version. */
#include "sample/offsets.h"

const __u32 offsets_table[SAMPLE_FIELD_COUNT][SAMPLE_MINORS] = {
    [RUNTIME_INTERPRETERS] = {40, 40, 40, 40}, [INTERPRETER_ID] = {8, 56, 56, 56},
    [INTERPRETER_NEXT] = {0, 64, 64, 64},      [INTERPRETER_THREADS] = {72, 72, 72, 72},
    [INTERPRETER_GC] = {112, 80, 88, 88},      [INTERPRETER_GIL] = {0, 112, 120, 120},
    [GIL_ENABLED] = {0, 128, 136, 136},        [GC_COLLECTING] = {200, 576, 656, 760},
    [THREAD_NEXT] = {8, 168, 192, 192},        [THREAD_INTERPRETER] = {16, 176, 200, 200},
    [THREAD_FRAME] = {56, 184, 208, 208},      [THREAD_NATIVE_ID] = {144, 200, 224, 248},
    [THREAD_STATUS] = {24, 216, 240, 264},     [FRAME_PREVIOUS] = {8, 232, 256, 320},
    [FRAME_CODE] = {0, 240, 264, 328},         [FRAME_INSTRUCTION] = {56, 248, 272, 336},
    [FRAME_OWNER] = {70, 264, 288, 352},       [FRAME_COPY] = {0, 0, 304, 368},
    [CODE_FILE] = {112, 280, 320, 384},        [CODE_NAME] = {128, 296, 336, 400},
    [CODE_LINES] = {136, 304, 344, 408},       [CODE_FIRST_LINE] = {68, 312, 352, 416},
    [CODE_UNITS] = {192, 344, 384, 448},       [CODE_COPIES] = {0, 0, 392, 456},
    [OBJECT_TYPE] = {8, 360, 408, 472},        [OBJECT_SIZE] = {16, 520, 600, 696},
    [TYPE_FLAGS] = {168, 392, 440, 504},       [BYTES_DATA] = {32, 528, 608, 704},
    [STRING_STATE] = {32, 544, 624, 720},      [STRING_LENGTH] = {16, 552, 632, 728},
    [STRING_DATA] = {40, 560, 640, 736},
};
