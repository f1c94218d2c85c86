/* The calls that OpenGadget3 and Gadget-4 make; the manual says where. None returns an error:
 * a failure is printed, the gas is then in no shock, and the simulation goes on. */
#ifndef VIRGO_ADAPTER_H
#define VIRGO_ADAPTER_H

#include <stdint.h>

/* The floats are 0 outside shocks. */
typedef struct {
  uint64_t id;
  int32_t shock_id; /* -1 is no front, also in a shock that is too small or too new for one */
  float confidence;
  float proton_efficiency, electron_efficiency; /* shares of the viscous heating */
  float mach, normal[3];                        /* the normal is NaN where it is not known */
  int8_t is_gone;                               /* unused */
  float compression, momentum_slope;            /* the ratio r of the densities, and 3 r / (r - 1) */
  float shock_speed; /* against the upstream gas; times the scale factor if comoving */
} virgo_particle;

/* All of these are collective. After a restart, the first also takes up the saved state. */
void virgo_adapter_start(void);
#ifdef __cplusplus
class simparticles;
void virgo_adapter_start(simparticles *particles); /* Gadget-4's */
#endif
void virgo_adapter_step(void); /* labels the active gas, and on full steps refreshes when due */
void virgo_adapter_output_fronts(int number);
void virgo_adapter_output_halos(int number);
void virgo_adapter_save_state(void);
void virgo_adapter_stop(void);

/* The labels of P[index] as of its last active step or output; no shock if it has moved since. */
const virgo_particle *virgo_adapter_labels(int index);

#endif
