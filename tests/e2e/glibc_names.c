/* What a JDK 8 that was linked to glibc asks for, and musl lacks. */
#include <math.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
int __getpagesize(void)
{
    return getpagesize();
}

int __isnan(double number)
{
    return isnan(number);
}

int __isnanf(float number)
{
    return isnan(number);
}

void *__rawmemchr(const void *bytes, int wanted)
{
    const unsigned char *at = bytes;

    while (*at != (unsigned char)wanted)
        at++;
    return (void *)at;
}

char *__strdup(const char *text)
{
    return strdup(text);
}

char *__strtok_r(char *text, const char *separators, char **rest)
{
    return strtok_r(text, separators, rest);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
