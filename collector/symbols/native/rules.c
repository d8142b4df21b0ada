#include "symbols/native/rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#define OPERANDS_LIMIT 8

static const struct rule unknown = {.base = BASE_UNKNOWN};

static struct rule relative(uint64_t base, uint64_t offset)
{
    return (int64_t)offset == (int32_t)offset
               ? (struct rule){(uint8_t)base, .offset = (int32_t)offset}
               : unknown;
}

/* x86-64 numbers its program counter as the return address. A PLT's rule tests the low bits. */
static struct rule of_register(uint64_t number, uint64_t offset, uint64_t address)
{
    const bool is_program_counter = RETURN_ADDRESS == REGISTERS - 1;

    if (is_program_counter && number == RETURN_ADDRESS)
        return relative(BASE_ZERO, address % C_STACK_PAGE + offset);
    return number < REGISTERS ? relative(number, offset) : unknown;
}

static struct rule load(struct rule rule)
{
    return rule.loads ? unknown : (struct rule){rule.base, true, .offset = rule.offset};
}

static struct rule add(struct rule rule, uint64_t number)
{
    if (!rule.loads)
        return relative(rule.base, (uint64_t)rule.offset + number);
    number += (uint64_t)rule.addend;
    rule.addend = (int16_t)number;
    return rule.addend == (int64_t)number ? rule : unknown;
}

static struct rule combine(uint8_t operation, struct rule left, struct rule right)
{
    if (right.base != BASE_ZERO || right.loads)
        return unknown;
    if (operation == DW_OP_plus)
        return add(left, (uint64_t)right.offset);
    if (left.base != BASE_ZERO || left.loads)
        return unknown;
    if (operation == DW_OP_and)
        return relative(BASE_ZERO, (uint64_t)(left.offset & right.offset));
    if (operation == DW_OP_ge)
        return relative(BASE_ZERO, left.offset >= right.offset);
    if (operation == DW_OP_shl)
        return relative(BASE_ZERO, (uint64_t)left.offset << (right.offset & 63));
    return unknown;
}

/* Reduces a DWARF expression to a rule, as those of compilers, linkers and C libraries allow. */
static struct rule reduce(const Dwarf_Op *steps, size_t count, uint64_t address, bool is_value)
{
    struct rule operands[OPERANDS_LIMIT] = {unknown}, *top = operands;

    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        if (top == operands + OPERANDS_LIMIT - 1)
            return unknown;
        switch (step->atom) {
        case DW_OP_call_frame_cfa:
            *++top = relative(BASE_CFA, 0);
            break;
        case DW_OP_lit0 ... DW_OP_lit31:
            *++top = relative(BASE_ZERO, step->atom - DW_OP_lit0);
            break;
        case DW_OP_breg0 ... DW_OP_breg31:
            *++top = of_register(step->atom - DW_OP_breg0, step->number, address);
            break;
        case DW_OP_bregx:
            *++top = of_register(step->number, step->number2, address);
            break;
        case DW_OP_regx:
            return step->number < REGISTERS ? relative(step->number, 0) : unknown;
        case DW_OP_plus_uconst:
            *top = add(*top, step->number);
            break;
        case DW_OP_deref:
            *top = load(*top);
            break;
        case DW_OP_stack_value:
            return *top;
        default:
            if (top < operands + 2)
                return unknown;
            top--;
            *top = combine(step->atom, top[0], top[1]);
        }
    }
    return is_value ? *top : load(*top);
}

static struct rule rule_of_register(Dwarf_Frame *frame, int number, uint64_t address)
{
    Dwarf_Op room[3], *steps;
    size_t count;

    if (dwarf_frame_register(frame, number, room, &steps, &count))
        return unknown;
    if (count)
        return reduce(steps, count, address, false);
    if (number == STACK_POINTER)
        return relative(BASE_CFA, 0);
    /* An undefined return address ends a stack. libdw also says so of rbx where it is unchanged. */
    return relative(steps && number == RETURN_ADDRESS ? BASE_ZERO : number, 0);
}

void rules_find(Dwarf_CFI *table, uint64_t address, struct site *site)
{
    Dwarf_Frame *frame;
    Dwarf_Op *steps;
    size_t count;

    if (!table || dwarf_cfi_addrframe(table, address, &frame))
        return;
    site->has_rules = dwarf_frame_info(frame, NULL, NULL, &site->is_signal) == RETURN_ADDRESS &&
                      !dwarf_frame_cfa(frame, &steps, &count);
    if (site->has_rules)
        site->cfa = reduce(steps, count, address, true);
    for (int i = 0; site->has_rules && i < REGISTERS; i++)
        site->registers[i] = rule_of_register(frame, i, address);
    free(frame);
}

/* libdw keeps this to itself. It is in the sorted index that linkers make of the table. */
uint64_t rules_function_start(Elf *elf, uint64_t address)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const size_t head = 12, entry = 8;
    GElf_Phdr index = {0};
    size_t size = 0;
    const char *file = elf_rawfile(elf, &size);
    uint64_t start = 0;

    for (int i = 0; index.p_type != PT_GNU_EH_FRAME; i++) {
        if (!gelf_getphdr(elf, i, &index))
            return 0;
    }
    if (index.p_offset > size || index.p_filesz > size - index.p_offset || index.p_filesz < head ||
        memcmp(file + index.p_offset, usual, sizeof(usual)) != 0)
        return 0;
    for (size_t low = 0, high = (index.p_filesz - head) / entry; low < high;) {
        size_t middle = (low + high) / 2;
        int32_t distance;

        memcpy(&distance, file + index.p_offset + head + middle * entry, sizeof(distance));
        if (index.p_vaddr + (uint64_t)distance > address) {
            high = middle;
        } else {
            start = index.p_vaddr + (uint64_t)distance;
            low = middle + 1;
        }
    }
    return start;
}
