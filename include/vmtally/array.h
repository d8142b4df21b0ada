/* For both the VM and the collector. */
#ifndef VMTALLY_ARRAY_H
#define VMTALLY_ARRAY_H

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#endif
