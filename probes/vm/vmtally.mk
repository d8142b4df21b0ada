# Included by CPython's Makefile when it is configured with --enable-vmtally. It may be missing,
# so that make can still renew that Makefile after the patches are taken out.

VMTALLY_SRC= $(srcdir)/Python/vmtally
VMTALLY_OBJS= $(patsubst $(srcdir)/%.c,%.o,$(wildcard $(VMTALLY_SRC)/*/*.c))
# The two bounds are linked around the others, so that a sampler can tell our code by its address.
VMTALLY_BOUNDS= Python/vmtally/vm/code_start.o Python/vmtally/vm/code_end.o
PYTHON_OBJS+= $(firstword $(VMTALLY_BOUNDS)) $(filter-out $(VMTALLY_BOUNDS),$(VMTALLY_OBJS)) \
	$(lastword $(VMTALLY_BOUNDS))
# Neither LTO nor a profile may move code out from between them.
$(VMTALLY_OBJS): CONFIGURE_CFLAGS_NODIST+= -fno-lto \
	$(if $(findstring clang,$(CC)),,-fno-reorder-functions -fno-reorder-blocks-and-partition)
CONFIGURE_CFLAGS_NODIST+= -I$(VMTALLY_SRC) -IPython/vmtally/generated

# They follow the tree, so that a new opcode or failure kind needs only `make`.
VMTALLY_TABLES= $(addprefix Python/vmtally/generated/,cpython_tables.h cpython_opcodes.h)
$(VMTALLY_TABLES): Python/vmtally/generated/cpython_%.h: $(VMTALLY_SRC)/tools/generate_tables.py \
	$(addprefix $(srcdir)/,Include/opcode_ids.h Include/internal/pycore_opcode_metadata.h \
		Include/patchlevel.h Python/generated_cases.c.h Python/specialize.c)
	mkdir -p $(@D) && $(PYTHON_FOR_REGEN) $< $* $(srcdir) >$@.new && mv $@.new $@

Python/vmtally/python/module.o: Python/vmtally/generated/middleware.py.h
Python/vmtally/generated/%.py.h: $(VMTALLY_SRC)/tools/quote.sed $(VMTALLY_SRC)/python/%.py
	mkdir -p $(@D) && sed -f $^ >$@.new && mv $@.new $@

# These files do without Python.h, which defines it for the others.
$(filter Python/vmtally/runtime/% Python/vmtally/common/%,$(VMTALLY_OBJS)): \
	CONFIGURE_CFLAGS_NODIST+= -D_GNU_SOURCE

# Every object depends on these.
VMTALLY_HEADERS= $(addprefix $(VMTALLY_SRC)/,runtime/interpreter.h vm/hooks/pystats.h) \
	$(addprefix $(srcdir)/Include/, \
	internal/pycore_vmtally.h $(addprefix vmtally/,catalogue.h counts.h groups.h regions.h wants.h))

$(VMTALLY_OBJS) Objects/genobject.o Objects/obmalloc.o Python/ceval.o \
Python/gc.o Python/import.o Python/instrumentation.o Python/specialize.o Python/sysmodule.o: \
	$(VMTALLY_TABLES) $(wildcard $(VMTALLY_SRC)/*/*.h $(VMTALLY_SRC)/vm/hooks/*.h) \
	$(wildcard $(srcdir)/Include/vmtally/*.h)
