/* The page's source files, built into the program. */
#pragma once

extern const char HTML_BODY[], HTML_STYLE[], HTML_SCRIPT[];
extern const char HTML_INDEX_STYLE[]; /* of the agent's page */
