/* Stands in for libFuzzer's main: runs the target once on each file named. */
#include "harness.h"

int main(int argc, char **argv)
{
    static uint8_t bytes[1 << 16];
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        FILE *file = fopen(argv[i], "rb");
        REQUIRE(file);
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        REQUIRE(feof(file));
        fclose(file);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    return 0;
}
