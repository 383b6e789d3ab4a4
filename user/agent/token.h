/* The bearer token of --token-file. */
#pragma once

#include "base/error.h"

struct token;

/* The file, which may be a pipe, must hold one line of printable ASCII. Blanks around it do not count. */
struct token *token_read(const char *path, GError **error);
void token_free(struct token *token);

/* `authorization` is the value of that header, or NULL. */
bool token_admits(const struct token *token, const char *authorization);
