// A stand-in with the names and types that Gadget-4 has, and nothing else of it.
#pragma once

#define HUBBLE 3.2407789e-18
enum { LONG_X = 1, LONG_Y = 4, LONG_Z = 4 };
enum restart_options { RST_BEGIN, RST_RESUME };

extern struct global_data_all_processes {
  char OutputDir[100];
  int ComovingIntegrationOn;
  double Time, HubbleParam, Omega0, OmegaLambda, OmegaBaryon;
  double UnitLength_in_cm, UnitMass_in_g, UnitVelocity_in_cm_per_s, Hubble, BoxSize, cf_a3inv;
  int Ti_nextoutput, Ti_Current, HighestActiveTimeBin, HighestOccupiedTimeBin;
  restart_options RestartFlag;
} All;
