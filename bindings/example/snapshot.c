/* The example's snapshots, a file per rank: HDF5 if built with HAVE_HDF5, and otherwise format 2. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "simulation.h"

#define BLOCKS 9
#define AT(member) offsetof(struct particle, member)

static const struct {
  const char *label, *name;
  int components, bytes, types, offset;
} blocks[BLOCKS] = {
    {"POS ", "Coordinates", 3, 4, 2, AT(Pos)},
    {"VEL ", "Velocities", 3, 4, 2, AT(Vel)},
    {"ID  ", "ParticleIDs", 1, 8, 2, AT(ID)},
    {"U   ", "InternalEnergy", 1, 4, 1, AT(Energy)},
    {"RHO ", "Density", 1, 4, 1, AT(Density)},
    {"HSML", "SmoothingLength", 1, 4, 1, AT(Hsml)},
    {"ENDT", "RateOfChangeOfEntropy", 1, 4, 1, AT(DtEntropy)},
    {"DIVV", "VelocityDivergence", 1, 4, 1, AT(DivVel)},
    {"ROTV", "VelocityCurl", 1, 4, 1, AT(CurlVel)},
};

static int rows_of(int block) { return blocks[block].types > 1 ? N_gas + N_dark : N_gas; }

static void fill_block(int block, char *buffer) {
  const size_t size = blocks[block].components * blocks[block].bytes;
  for (int i = 0; i < rows_of(block); i++)
    memcpy(buffer + i * size, (char *)(i < N_gas ? &Gas[i] : &Dark[i - N_gas]) + blocks[block].offset, size);
}

#ifdef HAVE_HDF5
#include <hdf5.h>
#define ENDING ".hdf5"

static void write_attribute(hid_t group, const char *name, hid_t type, hsize_t count, void *data) {
  hid_t space = count > 1 ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
  hid_t attribute = H5Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(attribute, type, data);
  H5Aclose(attribute);
  H5Sclose(space);
}

static int write_file(const char *path, double time, void *buffer) {
  hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  if (file < 0) return 1;
  unsigned here[6] = {N_gas, N_dark}, total[6] = {TotN[0], TotN[1]};
  hid_t group = H5Gcreate2(file, "Header", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  write_attribute(group, "NumPart_ThisFile", H5T_NATIVE_UINT, 6, here);
  write_attribute(group, "NumPart_Total", H5T_NATIVE_UINT, 6, total);
  write_attribute(group, "NumFilesPerSnapshot", H5T_NATIVE_INT, 1, &NTask);
  write_attribute(group, "MassTable", H5T_NATIVE_DOUBLE, 6, (double[6]){Gas->Mass, Dark->Mass});
  write_attribute(group, "Time", H5T_NATIVE_DOUBLE, 1, &time);
  write_attribute(group, "BoxSize", H5T_NATIVE_DOUBLE, 1, &(double){BOX_SIZE});
  H5Gclose(group);
  for (int kind = 0; kind < 2; kind++) {
    group = H5Gcreate2(file, kind ? "PartType1" : "PartType0", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (int block = 0; block < BLOCKS && kind < blocks[block].types; block++) {
      const int components = blocks[block].components, skipped = kind * N_gas * components;
      hid_t type = blocks[block].bytes == 8 ? H5T_NATIVE_UINT64 : H5T_NATIVE_FLOAT;
      hid_t space = H5Screate_simple(components > 1 ? 2 : 1, (hsize_t[]){here[kind], 3}, NULL);
      hid_t set = H5Dcreate2(group, blocks[block].name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
      fill_block(block, buffer);
      H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, (char *)buffer + skipped * blocks[block].bytes);
      H5Dclose(set);
      H5Sclose(space);
    }
    H5Gclose(group);
  }
  return H5Fclose(file) < 0;
}

#else
#define ENDING ""

static void write_record(FILE *file, const void *data, uint32_t bytes) {
  fwrite(&bytes, 4, 1, file);
  fwrite(data, 1, bytes, file);
  fwrite(&bytes, 4, 1, file);
}

static void write_block(FILE *file, const char *label, const void *data, uint32_t bytes) {
  uint32_t lead[2] = {0, bytes + 8};
  memcpy(lead, label, 4);
  write_record(file, lead, sizeof lead);
  write_record(file, data, bytes);
}

static int write_file(const char *path, double time, void *buffer) {
  struct {
    uint32_t npart[6];
    double mass[6], time, redshift;
    uint32_t flags[2], npartTotal[6], flag_cooling, num_files;
    double BoxSize;
    char rest[120];
  } header = {.npart = {N_gas, N_dark}, .mass = {Gas->Mass, Dark->Mass}, .time = time,
              .npartTotal = {TotN[0], TotN[1]}, .num_files = NTask, .BoxSize = BOX_SIZE};
  FILE *file = fopen(path, "wb");
  if (!file) return 1;
  write_block(file, "HEAD", &header, sizeof header);
  for (int block = 0; block < BLOCKS; block++) {
    fill_block(block, buffer);
    write_block(file, blocks[block].label, buffer,
                rows_of(block) * blocks[block].components * blocks[block].bytes);
  }
  int failed = ferror(file);
  return fclose(file) || failed;
}
#endif

int write_snapshot(const char *folder, int number, double time) {
  char path[4096];
  mkdir(folder, 0777);
  snprintf(path, sizeof path, "%s/snap_%03d.%d" ENDING, folder, number, ThisTask);
  if (NTask == 1) snprintf(path, sizeof path, "%s/snap_%03d" ENDING, folder, number);
  void *buffer = malloc(12 * (size_t)(N_gas + N_dark + 1));
  int failed = write_file(path, time, buffer);
  free(buffer);
  return failed;
}
