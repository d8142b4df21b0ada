# Included by CPython's Makefile when it is configured with --enable-vmtally.

VMTALLY_SRC= $(srcdir)/Python/vmtally
VMTALLY_OBJS= $(patsubst $(srcdir)/%.c,%.o,$(wildcard $(VMTALLY_SRC)/*/*.c))
PYTHON_OBJS+= $(VMTALLY_OBJS)
CONFIGURE_CFLAGS_NODIST+= -I$(VMTALLY_SRC)

# These files do without Python.h, which defines it for the others.
$(filter Python/vmtally/runtime/%,$(VMTALLY_OBJS)): CONFIGURE_CFLAGS_NODIST+= -D_GNU_SOURCE

# Every object depends on these.
VMTALLY_HEADERS= $(VMTALLY_SRC)/runtime/interpreter.h $(addprefix $(srcdir)/Include/, \
	internal/pycore_vmtally.h $(addprefix vmtally/,catalogue.h counts.h groups.h wants.h))

$(VMTALLY_OBJS) Objects/obmalloc.o Python/ceval.o \
Python/gc.o Python/import.o Python/instrumentation.o Python/specialize.o Python/sysmodule.o: \
	$(wildcard $(VMTALLY_SRC)/*.h $(VMTALLY_SRC)/*/*.h $(VMTALLY_SRC)/vm/hooks/*.h) \
	$(wildcard $(srcdir)/Include/vmtally/*.h)
