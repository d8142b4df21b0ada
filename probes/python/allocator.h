// Samples what CPython's object and memory allocators hand out.
#ifndef VMTALLY_PYTHON_ALLOCATOR_H
#define VMTALLY_PYTHON_ALLOCATOR_H

// An allocator that samples and passes on to `below`, whose context it keeps.
// The domain is 0 for memory and 1 for objects. The first call after sampling
// has begun needs a thread that may allocate.
extern PyMemAllocatorEx vmt_sampling_allocator(unsigned domain,
                                               const PyMemAllocatorEx *below);

#endif
