#include "output/html/assets.h"

#define FILE_BYTES(name) ".incbin \"user/output/html/" name "\"\n"
#define EMBED(symbol, bytes)                                                                                 \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" bytes ".byte 0\n.popsection")

EMBED(HTML_BODY, FILE_BYTES("body.html"));
EMBED(HTML_STYLE, FILE_BYTES("theme.css") FILE_BYTES("style.css"));
EMBED(HTML_INDEX_STYLE, FILE_BYTES("theme.css") FILE_BYTES("index.css"));
EMBED(HTML_SCRIPT,
      FILE_BYTES("basics.js") FILE_BYTES("overview.js") FILE_BYTES("findings.js") FILE_BYTES("chart.js")
          FILE_BYTES("accounts.js") FILE_BYTES("tree.js") FILE_BYTES("treemap.js") FILE_BYTES("survey.js")
              FILE_BYTES("details.js") FILE_BYTES("table.js") FILE_BYTES("flame.js") FILE_BYTES("main.js"));
