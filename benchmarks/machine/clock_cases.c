/* Ways to spend time. Usage: clock_cases SCRATCH STEP...   A unit of work is about 1 ms of CPU. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *work(void *units) {
    unsigned long x = 1;
    for (long i = 0; i < (long)units * 500000; i++) {
        x = x * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(x));
    }
    return NULL;
}

static _Alignas(128) long counters[32];
static long additions;

static void *add(void *counter) {
    for (long i = 0; i < additions; i++) __atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
    return NULL;
}

int main(int count, char **words) {
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    char path[100];
    for (int at = 2; at + 1 < count; at += 2) {
        const char *step = words[at];
        long amount = atol(words[at + 1]);
        pthread_t thread;
        if (!strcmp(step, "work")) work((void *)amount);
        if (!strcmp(step, "sleep")) usleep(amount * 1000);
        if (!strcmp(step, "thread") || !strcmp(step, "beside")) {
            pthread_create(&thread, NULL, work, (void *)amount);
            if (!strcmp(step, "beside")) work((void *)amount);
            pthread_join(thread, NULL);
        }
        /* Two threads count, on a cache line each or on one. */
        if (!strcmp(step, "apart") || !strcmp(step, "crowded")) {
            additions = amount * 200000;
            pthread_create(&thread, NULL, add, counters + (strcmp(step, "apart") ? 1 : 16));
            add(counters);
            pthread_join(thread, NULL);
        }
        if (!strcmp(step, "child")) {
            if (!fork()) _exit(work((void *)amount) != NULL);
            wait(NULL);
        }
        if (!strcmp(step, "deadline")) {
            struct timespec end = {start.tv_sec, start.tv_nsec + amount * 1000000};
            end.tv_sec += end.tv_nsec / 1000000000, end.tv_nsec %= 1000000000;
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
        }
        if (!strcmp(step, "lock")) {
            snprintf(path, sizeof path, "%s/lock", words[1]);
            flock(open(path, O_RDONLY | O_CREAT, 0600), LOCK_EX);
        }
        if (!strcmp(step, "sync")) {
            int file = open("synced", O_WRONLY | O_CREAT, 0600);
            for (long i = 0; i < amount; i++)
                if (write(file, path, sizeof path) < 0 || fsync(file)) return 1;
        }
        if (!strcmp(step, "daemon") || !strcmp(step, "serve")) {
            struct sockaddr_un address = {.sun_family = AF_UNIX};
            snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", words[1]);
            int line = socket(AF_UNIX, SOCK_STREAM, 0);
            if (!strcmp(step, "daemon")) {
                if (connect(line, (void *)&address, sizeof address)) return 1;
                if (write(line, &amount, sizeof amount) < 0 || read(line, path, 1) < 0) return 1;
                continue;
            }
            if (bind(line, (void *)&address, sizeof address) || listen(line, 8)) return 1;
            for (int client; (client = accept(line, NULL, NULL)) >= 0; close(client))
                if (read(client, &amount, sizeof amount) > 0) work((void *)amount);
        }
    }
    puts("done");
}
