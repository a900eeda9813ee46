/* What slurm.conf says about MUNGE. Files that it includes are not read. */
#ifndef EM_KEYS_SLURM_CONFIG_H
#define EM_KEYS_SLURM_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    bool uses_munge;
    char munge_socket[PATH_MAX]; /* "" for MUNGE's default */
} em_slurm_config;

/* Reads the file that SLURM_CONF names, or Slurm's usual one. With none, gives Slurm's defaults. */
void em_slurm_config_read(em_slurm_config *config);

/* The parser behind em_slurm_config_read. `file` may be NULL. */
void em_slurm_config_parse(em_slurm_config *config, FILE *file);

#endif
