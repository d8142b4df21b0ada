# The assembler embeds the HTML page's files, so the compiler cannot list them.

$(BUILD)/obj/collector/format/html.o: $(wildcard collector/format/page/*)
