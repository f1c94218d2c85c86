/* What the loader asks of the bridge, which it opens once libpython is in the process. */
#ifndef VIRGO_BRIDGE_H
#define VIRGO_BRIDGE_H

#define VIRGO_WITHOUT_MPI
#include <virgo_inline.h>

/* One call. `name` is "load", or a call of virgo_inline/hooks.py; it decides what else is read. */
typedef struct {
  const char *name;
  const char *path;
  int64_t number;
  double time;
  const virgo_setup *setup;
  const virgo_gas *gas;
  const virgo_labels *labels;
  const virgo_jump *jump;
  const virgo_members *members;
  int *answer; /* for a call that has one besides its status */
} virgo_request;

/* Returns a status, and fills `message`, of VIRGO_MESSAGE_SIZE bytes. */
typedef int virgo_bridge_entry(const virgo_request *request, char *message);

#endif
