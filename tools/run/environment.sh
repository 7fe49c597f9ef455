# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # options.sh sets the options
# What tern-run adds to the array environment. A later entry takes the place of an earlier one.
# Each host adds its own RDMA_ variables, in guest/host.

# These are paths inside the guests.
KIT=/run/tern-kit HOSTFILES=/run/tern-hosts

# preset NAME=VALUE...: each unless the user has set it.
preset() {
	local entry

	for entry; do
		[[ -v ${entry%%=*} ]] || environment+=("$entry")
	done
}

# Open MPI 4 reads the OMPI_ variables, Open MPI 5 those and the PRTE_ ones, and MPICH the HYDRA_ ones.
preset_launchers() {
	local rsh=$KIT/first/tern-rsh

	preset OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
	# Ranks go round the hosts. Hosts that share a kernel would all bind theirs to its first CPU.
	preset {OMPI_MCA_rmaps_base,PRTE_MCA_rmaps_default}_mapping_policy=node:oversubscribe \
		{OMPI_MCA_hwloc_base,PRTE_MCA_hwloc_default}_binding_policy=none
	((hosts > 1)) || return 0
	preset {OMPI_MCA_plm_rsh,PRTE_MCA_plm_ssh}_agent=$rsh {OMPI_MCA_orte,PRTE_MCA_prte}_default_hostfile=$HOSTFILES/openmpi
	# Hydra would copy host1's RDMA_ variables over each host's own. tern-rsh carries the others.
	preset HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$rsh HYDRA_HOST_FILE=$HOSTFILES/mpich HYDRA_ENV=none
}

# Left to themselves, the libraries use TCP or shared memory, and a test passes without touching a device.
preset_transports() {
	case $link in
	roce | ib)
		# UCX's default fence needs a key that only mlx5 has.
		preset OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx UCX_TLS=ib,self UCX_FENCE_MODE=weak MPIR_CVAR_NOLOCAL=1
		;;
	iwarp) preset OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi 'OMPI_MCA_opal_common_ofi_provider_include=verbs;ofi_rxm' ;;
	srd) preset OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_opal_common_ofi_provider_include=efa ;;
	esac
}

# extend_environment PATH
extend_environment() {
	environment+=("PATH=$KIT/first:${1:+$1:}$KIT/last")
	[[ $provider == stock ]] || environment+=("RDMAV_DRIVERS=${RDMAV_DRIVERS:+$RDMAV_DRIVERS:}$KIT/providers/libtern")
	preset_launchers
	preset_transports
}
