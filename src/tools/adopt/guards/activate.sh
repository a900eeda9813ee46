#!/bin/bash
# From `empich adopt`. conda sources this when it activates the environment, and after an update.
for _empich_file in lib/libmpi.so.12 bin/mpiexec; do
    if ! [ "$CONDA_PREFIX/$_empich_file" -ef "$CONDA_PREFIX/.empich/installation/$_empich_file" ]; then
        echo "Encrypted MPICH: $CONDA_PREFIX was adopted, but its MPI is no longer ours and may send" \
            "plaintext. Run 'empich info' on that folder for the cause, and 'empich adopt' to mend it." >&2
        break
    fi
done
unset _empich_file
