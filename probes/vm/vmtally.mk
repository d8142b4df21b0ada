# Included by CPython's Makefile when it is configured with --enable-vmtally.

VMTALLY_DIR= $(srcdir)/Python/vmtally
VMTALLY_OBJS= $(patsubst $(srcdir)/%.c,%.o,$(wildcard $(VMTALLY_DIR)/*.c $(VMTALLY_DIR)/common/*.c))
PYTHON_OBJS+= $(VMTALLY_OBJS)

# Every object depends on these.
VMTALLY_HEADERS= $(addprefix $(srcdir)/Include/, \
	internal/pycore_vmtally.h vmtally/block.h vmtally/catalogue.h)

$(VMTALLY_OBJS) Objects/floatobject.o Objects/obmalloc.o Objects/typeobject.o Python/ceval.o \
Python/gc.o Python/import.o Python/instrumentation.o Python/specialize.o Python/sysmodule.o: \
	$(wildcard $(VMTALLY_DIR)/*.h $(VMTALLY_DIR)/hooks/*.h $(srcdir)/Include/vmtally/*.h)
