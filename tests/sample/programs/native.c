/* A library that spends CPU time in known functions. It is built without frame pointers. */
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static volatile unsigned long sink;

static double used(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

OWN_FRAME void spin(int ms)
{
    for (double end = used() + ms / 1e3; used() < end;) {
        for (int i = 0; i < 200000; i++)
            sink++;
    }
}

/* It has no symbol once the library is stripped, and its frame has no fixed size. */
OWN_FRAME static void hidden(void (*callback)(void), int size)
{
    volatile char room[size];
    volatile _Alignas(64) char aligned = 1;

    room[0] = aligned;
    callback();
    sink += room[0];
}

OWN_FRAME void call_back(void (*callback)(void))
{
    hidden(callback, 5000);
    sink++;
}

OWN_FRAME void *work_alone(void *ms)
{
    spin((int)(long)ms);
    return NULL;
}

OWN_FRAME void work_in_thread(long ms)
{
    pthread_t thread;

    pthread_create(&thread, NULL, work_alone, (void *)ms);
    pthread_join(thread, NULL);
    sink++;
}

OWN_FRAME void on_signal(int number)
{
    spin(100);
    sink += number;
}

OWN_FRAME void be_interrupted(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink++;
}

OWN_FRAME void block(void)
{
    sink += pause();
}

/* The name that C++ gives to shop::Cart::total(int) const. */
OWN_FRAME void mangled(int ms) __asm__("_ZNK4shop4Cart5totalEi");
void mangled(int ms)
{
    spin(ms);
    sink++;
}

#ifdef HOSTILE
/* Its rules save a register with the number 2^22, and copy the table of registers again and again.
 */
OWN_FRAME void hostile(int ms)
{
    __asm__(".cfi_escape 0x05, 0x80, 0x80, 0x80, 0x02, 0x01\n"
            ".rept 100000\n.cfi_escape 0x0a, 0x0b\n.endr");
    spin(ms);
    sink++;
}
#endif
