#!/bin/sh
# Stands for each file of an adopted environment's MPICH that has no encrypted counterpart.
echo "Encrypted MPICH has no ${0##*/}, and 'empich adopt' has withdrawn the plaintext one." >&2
exit 1
