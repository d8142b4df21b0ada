/* Preloaded, it counts the comparisons of strings and the words that are moved, and prints
 * the sum to stderr at exit. That measures work without a clock. */
#include <stdio.h>
#include <string.h>

static unsigned long long work;

__attribute__((destructor)) static void finish(void)
{
    fprintf(stderr, "%llu\n", work);
}

int strncmp(const char *s1, const char *s2, size_t n)
{
    size_t i = 0;

    work++;
    while (i < n && s1[i] && s1[i] == s2[i])
        i++;
    return i == n ? 0 : (unsigned char)s1[i] - (unsigned char)s2[i];
}

int strcmp(const char *s1, const char *s2)
{
    return strncmp(s1, s2, (size_t)-1 / 2);
}

void *memmove(void *dest, const void *src, size_t n)
{
    char *to = dest;
    const char *from = src;

    work += n / sizeof(void *);
    for (size_t i = 0; i < n; i++) {
        size_t at = to < from ? i : n - 1 - i;

        to[at] = from[at];
    }
    return dest;
}
