/* Its destructor runs after the interpreter's, and calls back. */
void (*last_words)(void);

__attribute__((destructor)) static void speak(void)
{
    last_words();
}
