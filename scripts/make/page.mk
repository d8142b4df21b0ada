# The assembler embeds the HTML page's files, so the compiler cannot list them.

$(BUILD)/obj/collector/present/formats/html.o: $(wildcard collector/present/page/*)
