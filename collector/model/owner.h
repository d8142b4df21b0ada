/* Whose code a source file is, as far as its path tells. */
#ifndef MODEL_OWNER_H
#define MODEL_OWNER_H

/* From the farthest from the user to the nearest. */
enum owner { OWNER_PYTHON, OWNER_PACKAGE, OWNER_USER };

/* Generated code, such as "<string>", and the launchers in a bin folder count as a package's. */
enum owner owner_of(const char *path);

/* What follows site-packages or the standard library's folder, with its slash; or NULL. */
const char *owner_library_part(const char *path);

#endif
