/* Clumps of dark matter that fly straight to their goals, and stay there. */
#include <math.h>
#include <stdlib.h>

#include "simulation.h"

#define CLUMPS 6
#define FIELD_PARTICLES 8000
#define DARK_MASS 20.0

struct particle *Dark;
int N_dark;

static const struct {
  double start[3], goal[3], arrival;
  int particles;
} clumps[CLUMPS] = {
    {{2000, 2000, 2000}, {2000, 2000, 2000}, 1, 1500},
    {{300, 2000, 2000}, {2000, 2000, 2000}, 0.75, 700},
    {{2000, 3900, 2000}, {2000, 2000, 2000}, 0.86, 150},
    {{3800, 3600, 240}, {3800, 3600, 240}, 1, 900},
    {{3800, 3600, 2200}, {3800, 3600, 240}, 0.94, 400},
    {{700, 600, 3000}, {900, 600, 3000}, 1, 80},
};

/* Which clump a particle belongs to; CLUMPS for none. */
static int clump_of(const struct particle *particle) {
  int clump = 0;
  for (int64_t place = particle->ID - 1 - TotN[0]; clump < CLUMPS; clump++)
    if ((place -= clumps[clump].particles) < 0) break;
  return clump;
}

void create_dark_matter(void) {
  TotN[1] = FIELD_PARTICLES;
  for (int clump = 0; clump < CLUMPS; clump++) TotN[1] += clumps[clump].particles;
  const int64_t first = first_of_share(TotN[1], ThisTask);
  N_dark = (int)(first_of_share(TotN[1], ThisTask + 1) - first);
  Dark = calloc(N_dark + 1, sizeof *Dark);
  for (int i = 0; i < N_dark; i++) Dark[i] = (struct particle){.ID = TotN[0] + first + i + 1, .Type = 1, .Mass = DARK_MASS};
}

void move_dark_matter(double time) {
  for (struct particle *each = Dark; each < Dark + N_dark; each++)
    for (int axis = 0, clump = clump_of(each); axis < 3; axis++) {
      double position = BOX_SIZE * noise(each->ID, axis);
      if (clump < CLUMPS) {
        const double start = clumps[clump].start[axis], way = clumps[clump].goal[axis] - start;
        position = start + way * fmin(time / clumps[clump].arrival, 1) +
                   8 * cbrt(clumps[clump].particles) * (noise(each->ID, axis) - noise(each->ID, 3 + axis));
        each->Vel[axis] = time < clumps[clump].arrival ? way / clumps[clump].arrival : 0;
      }
      each->Pos[axis] = in_box(position);
    }
}
