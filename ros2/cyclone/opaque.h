// Topics whose samples are CDR bytes, header included, that nothing here interprets.
#include <dds/dds.h>

enum { OPAQUE_BATCH = 256 };

typedef struct {
  struct ddsi_serdata *ref;
  const void *bytes;
  uint32_t size;
  dds_instance_handle_t publisher;
  dds_time_t stamp;
} opaque_sample;

// The type handed back lives as long as the topic.
dds_entity_t opaque_topic(dds_entity_t participant, const char *name, const char *type_name, bool keyed,
                          const struct ddsi_sertype **type);
dds_return_t opaque_write(dds_entity_t writer, const struct ddsi_sertype *type, const void *bytes, size_t size);
// Takes up to OPAQUE_BATCH samples, which must then be released.
int opaque_take(dds_entity_t reader, opaque_sample *samples);
void opaque_release(opaque_sample *samples, int count);
