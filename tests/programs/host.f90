! Every call of the Fortran module, on a sheet of shocked gas and two groups.
program host
  use mpi
  use virgo_inline
  implicit none
  integer, parameter :: count = 2048
  real(c_double), target :: position(3, count) = 0, normal(3, count) = 0
  real(c_float), target :: mach(count) = 3, length(count) = 1, efficiency(count)
  integer(c_int), target :: id(count), group(count), shock_id(count)
  type(virgo_gas) :: gas
  type(virgo_labels) :: labels
  integer :: rank, status, row

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  id = [(rank * count + row, row = 0, count - 1)]
  group = mod(id, 2)
  position(1, :) = mod(id, 64) / 4d0
  position(2, :) = (id / 64) / 4d0
  normal(3, :) = 1
  gas = virgo_gas(count, virgo_field(c_loc(id), 0, virgo_int32), &
                  virgo_field(c_loc(position), 0, virgo_float64), virgo_field(c_loc(normal), 0, virgo_float64), &
                  virgo_field(c_loc(mach), 0, virgo_float32), virgo_field(c_loc(length), 0, virgo_float32))
  labels%shock_id = virgo_field(c_loc(shock_id), 0, virgo_int32)
  labels%proton_efficiency = virgo_field(c_loc(efficiency), 0, virgo_float32)

  if (virgo_init(MPI_COMM_WORLD, run="run", box_size=[16d0, 16d0, 16d0], &
                 units=virgo_units(3.085678d21, hubble=1, comoving=-1)) /= virgo_ok) error stop 1
  if (virgo_load_model("absent") /= virgo_bad_model) error stop 2
  if (virgo_error() /= "absent: no such model folder") error stop 3
  if (virgo_refresh(0d0, gas, labels) /= virgo_ok) error stop 4
  if (virgo_output_fronts(0, 0d0, gas, labels) /= virgo_ok) error stop 5
  shock_id = -1
  if (virgo_classify(0d0, gas, labels) /= virgo_ok) error stop 6
  if (any(shock_id /= 0) .or. any(abs(efficiency - 0.006) > 1e-5)) error stop 7
  if (virgo_output_halos(0, 0d0, virgo_members(count, gas%id, virgo_field(c_loc(group), 0, virgo_int32))) &
      /= virgo_ok) error stop 8
  if (virgo_needs_refresh() /= 0) error stop 9
  if (virgo_refresh_is_due(0d0) /= 0 .or. virgo_refresh_is_due(1d0) /= 1) error stop 11
  if (virgo_save_state("state", 0d0) /= virgo_ok) error stop 12
  if (virgo_load_state("state", 0d0) /= virgo_ok) error stop 13
  if (virgo_finalize() /= virgo_ok) error stop 10
  call MPI_Finalize(status)
end program
