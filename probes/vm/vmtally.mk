# Included by CPython's Makefile when it is configured with --enable-vmtally.

VMTALLY_SRC= $(srcdir)/Python/vmtally
VMTALLY_OBJS= $(patsubst $(srcdir)/%.c,%.o,$(wildcard $(VMTALLY_SRC)/*.c $(VMTALLY_SRC)/common/*.c))
PYTHON_OBJS+= $(VMTALLY_OBJS)

# Every object depends on these.
VMTALLY_HEADERS= $(addprefix $(srcdir)/Include/, \
	internal/pycore_vmtally.h vmtally/block.h vmtally/catalogue.h)

$(VMTALLY_OBJS) Objects/obmalloc.o Python/ceval.o \
Python/gc.o Python/import.o Python/instrumentation.o Python/specialize.o Python/sysmodule.o: \
	$(wildcard $(VMTALLY_SRC)/*.h $(VMTALLY_SRC)/hooks/*.h $(srcdir)/Include/vmtally/*.h)
