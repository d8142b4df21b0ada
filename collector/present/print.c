#include "present/print.h"

#include "base/buffer.h"
#include "base/message.h"
#include "model/result.h"

int print_to_output(struct output *output, int (*print)(FILE *out, const void *context),
                    const void *context)
{
    struct buffer buffer;

    buffer_open(&buffer);
    int err = print(buffer.stream, context);
    buffer_flush(&buffer);
    if (err)
        message_error(err, "cannot present the result: %s", result_strerror(err));
    else
        err = output_write(output, buffer.bytes, buffer.size);
    buffer_close(&buffer);
    return err;
}
