/* Usage: kernels FILE, where FILE holds: KIND HOT_KIB TOUCHED_KIB STEPS.
   Touches TOUCHED_KIB of memory once, then works for STEPS steps on the first HOT_KIB of it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORDS_A_LINE 8
#define MIX x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9u + 1;

/* About 300 KiB of instructions that are cheap to run and dear to fetch. */
static void long_code(void) {
#if defined(__x86_64__)
    __asm__ volatile(".rept 30000\n movabs $0x1122334455667788, %%rax\n .endr" ::: "rax");
#else
    __asm__ volatile(".rept 75000\n nop\n .endr");
#endif
}

int main(int count, char **arguments) {
    char kind[16];
    size_t hot, touched, steps;
    FILE *file = count == 2 ? fopen(arguments[1], "r") : NULL;
    if (!file || fscanf(file, "%15s %zu %zu %zu", kind, &hot, &touched, &steps) != 4) return 2;
    size_t lines = hot * 1024 / 64;
    volatile uint64_t *table = memset(aligned_alloc(4096, touched * 1024), 1, touched * 1024);
    uint64_t x = 1;

    if (!strcmp(kind, "chase")) {
        for (size_t i = 0; i < lines; i++) table[i * WORDS_A_LINE] = i * WORDS_A_LINE;
        /* Sattolo's shuffle leaves one cycle through every line. */
        for (size_t i = lines - 1; i > 0; i--) {
            MIX size_t j = (x >> 20) % i;
            uint64_t kept = table[i * WORDS_A_LINE];
            table[i * WORDS_A_LINE] = table[j * WORDS_A_LINE];
            table[j * WORDS_A_LINE] = kept;
        }
        for (x = 0; steps--;) x = table[x];
    } else if (!strcmp(kind, "lookup")) {
        while (steps--) { MIX x += table[((x >> 32) * lines >> 32) * WORDS_A_LINE]; }
    } else if (!strcmp(kind, "scan")) {
        for (size_t i = 0; steps--; i = i + 1 < lines ? i + 1 : 0) x += table[i * WORDS_A_LINE];
    } else if (!strcmp(kind, "compute")) {
        while (steps--) { MIX }
    } else if (!strcmp(kind, "code")) {
        for (steps /= 10000; steps--;) long_code();
    } else if (!strcmp(kind, "syscalls")) {
        while (steps--) x += syscall(SYS_getppid);
    } else {
        return 2;
    }
    return printf("%d\n", (int)(x & 1)) < 0;
}
