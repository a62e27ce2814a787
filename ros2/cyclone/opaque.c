//go:build cyclone

#include "opaque.h"

#include <dds/ddsi/ddsi_serdata.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <dds/ddsi/q_radmin.h>
#include <stdlib.h>
#include <string.h>

typedef struct ddsi_serdata serdata;
typedef struct ddsi_sertype sertype;

typedef struct {
  serdata base;
  uint32_t size;
  unsigned char bytes[];
} blob;

// Cyclone reads up to the next multiple of four.
static blob *blob_new(const sertype *type, enum ddsi_serdata_kind kind, size_t size) {
  blob *b = calloc(1, sizeof *b + size + 3);
  if (b) {
    ddsi_serdata_init(&b->base, type, kind);
    b->base.hash = type->serdata_basehash;
    b->size = (uint32_t)size;
  }
  return b;
}

// Fragments come in order, but may overlap.
static serdata *from_ser(const sertype *type, enum ddsi_serdata_kind kind, const struct nn_rdata *frag, size_t size) {
  blob *b = blob_new(type, kind, size);
  for (size_t done = 0; b && frag; frag = frag->nextfrag) {
    size_t end = frag->maxp1 < size ? frag->maxp1 : size;
    if (frag->min <= done && done < end) {
      memcpy(b->bytes + done, NN_RMSG_PAYLOADOFF(frag->rmsg, NN_RDATA_PAYLOAD_OFF(frag)) + (done - frag->min), end - done);
      done = end;
    }
  }
  return (serdata *)b;
}

static serdata *from_ser_iov(const sertype *type, enum ddsi_serdata_kind kind, ddsrt_msg_iovlen_t count,
                             const ddsrt_iovec_t *iov, size_t size) {
  blob *b = blob_new(type, kind, size);
  for (size_t i = 0, done = 0; b && i < (size_t)count; i++) {
    size_t n = iov[i].iov_len < size - done ? iov[i].iov_len : size - done;
    memcpy(b->bytes + done, iov[i].iov_base, n);
    done += n;
  }
  return (serdata *)b;
}

// All samples of a topic are one instance, so a key is only a header.
static serdata *key_new(const sertype *type) { return (serdata *)blob_new(type, SDK_KEY, 4); }
static serdata *from_keyhash(const sertype *type, const struct ddsi_keyhash *hash) { return key_new(type); }
static serdata *from_sample(const sertype *type, enum ddsi_serdata_kind kind, const void *sample) { return key_new(type); }
static bool eqkey(const serdata *a, const serdata *b) { return true; }
static void get_keyhash(const serdata *d, struct ddsi_keyhash *hash, bool md5) { memset(hash, 0, sizeof *hash); }

static serdata *to_untyped(const serdata *d) {
  serdata *key = key_new(d->type);
  if (key) key->type = NULL;
  return key;
}

static uint32_t get_size(const serdata *d) { return ((const blob *)d)->size; }
static void to_ser(const serdata *d, size_t off, size_t size, void *out) { memcpy(out, ((const blob *)d)->bytes + off, size); }

static serdata *to_ser_ref(const serdata *d, size_t off, size_t size, ddsrt_iovec_t *ref) {
  ref->iov_base = ((blob *)d)->bytes + off;
  ref->iov_len = size;
  return ddsi_serdata_ref(d);
}

static void to_ser_unref(serdata *d, const ddsrt_iovec_t *ref) { ddsi_serdata_unref(d); }
static bool to_sample(const serdata *d, void *sample, void **buf, void *limit) { return false; }
static bool untyped_to_sample(const sertype *type, const serdata *d, void *sample, void **buf, void *limit) { return true; }
static void blob_free(serdata *d) { free(d); }

static size_t print(const sertype *type, const serdata *d, char *out, size_t size) {
  out[0] = 0;
  return 0;
}

static const struct ddsi_serdata_ops blob_ops = {
    .eqkey = eqkey, .get_size = get_size, .from_ser = from_ser, .from_ser_iov = from_ser_iov,
    .from_keyhash = from_keyhash, .from_sample = from_sample, .to_ser = to_ser, .to_ser_ref = to_ser_ref,
    .to_ser_unref = to_ser_unref, .to_sample = to_sample, .to_untyped = to_untyped,
    .untyped_to_sample = untyped_to_sample, .free = blob_free, .print = print, .get_keyhash = get_keyhash,
};

static void type_free(sertype *type) {
  ddsi_sertype_fini(type);
  free(type);
}

// No sample is ever decoded, so there is none to manage.
static void zero_samples(const sertype *type, void *samples, size_t count) {}
static void free_samples(const sertype *type, void **samples, size_t count, dds_free_op_t op) {}
static void realloc_samples(void **samples, const sertype *type, void *old, size_t old_count, size_t count) {
  memset(samples, 0, count * sizeof *samples);
}

// Cyclone has compared the names by the time it asks.
static bool type_equal(const sertype *a, const sertype *b) { return true; }
static uint32_t type_hash(const sertype *type) { return 0; }

static const struct ddsi_sertype_ops type_ops = {
    .version = ddsi_sertype_v0, .free = type_free, .zero_samples = zero_samples, .realloc_samples = realloc_samples,
    .free_samples = free_samples, .equal = type_equal, .hash = type_hash,
};

dds_entity_t opaque_topic(dds_entity_t participant, const char *name, const char *type_name, bool keyed, const sertype **out) {
  sertype *type = calloc(1, sizeof *type);
  if (!type) return DDS_RETCODE_OUT_OF_RESOURCES;
  ddsi_sertype_init_flags(type, type_name, &type_ops, &blob_ops, keyed ? 0 : DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
  dds_entity_t topic = dds_create_topic_sertype(participant, name, &type, NULL, NULL, NULL);
  if (topic < 0)
    type_free(type);
  else
    *out = type;
  return topic;
}

dds_return_t opaque_write(dds_entity_t writer, const sertype *type, const void *bytes, size_t size) {
  blob *b = blob_new(type, SDK_DATA, size);
  if (!b) return DDS_RETCODE_OUT_OF_RESOURCES;
  memcpy(b->bytes, bytes, size);
  return dds_writecdr(writer, &b->base);
}

int opaque_take(dds_entity_t reader, opaque_sample *samples) {
  serdata *taken[OPAQUE_BATCH];
  dds_sample_info_t info[OPAQUE_BATCH];
  int count = 0, n = dds_takecdr(reader, taken, OPAQUE_BATCH, info, DDS_ANY_STATE);
  for (int i = 0; i < n; i++) {
    const blob *b = (const blob *)taken[i];
    if (info[i].valid_data)
      samples[count++] = (opaque_sample){taken[i], b->bytes, b->size, info[i].publication_handle, info[i].source_timestamp};
    else
      ddsi_serdata_unref(taken[i]);
  }
  return n < 0 ? n : count;
}

void opaque_release(opaque_sample *samples, int count) {
  for (int i = 0; i < count; i++) ddsi_serdata_unref(samples[i].ref);
}
