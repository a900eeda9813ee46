/* The settings of the encrypted collectives. MPICH's build reads them from the comment below. */

// clang-format off
/*
=== BEGIN_MPI_T_CVAR_INFO_BLOCK ===

cvars:
    - name        : MPIR_CVAR_ENCRYPT_ALLREDUCE
      category    : ENCRYPT
      type        : string
      default     : "auto"
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_ALL_EQ
      description : >-
        The allreduce algorithm, one of auto, rd, sl-rd, sl-a, rs, sl-rs, ring, ml-rd,
        ml-rs, ml-ring and hear. auto asks the tuning table. It may be written between
        calls, alike on all ranks.

    - name        : MPIR_CVAR_ENCRYPT_ALGORITHMS
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_TUNER_BASIC
      scope       : MPI_T_SCOPE_ALL_EQ
      description : >-
        Algorithms for the other collectives, such as gather=direct,scan=chain. For those that
        it leaves out, the tuning table decides. It may be written between calls, alike on all ranks.

    - name        : MPIR_CVAR_ENCRYPT_TUNING_FILE
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_TUNER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        A JSON tuning table, such as empich tune writes, to use in place of the built-in one.

    - name        : MPIR_CVAR_ENCRYPT_PIECE_SIZE
      category    : ENCRYPT
      type        : int
      default     : 0
      class       : none
      verbosity   : MPI_T_VERBOSITY_TUNER_DETAIL
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The bytes of a collective's data that move through its pipeline together, from 64
        to 1048576. 0 chooses by algorithm and layout. It must be the same on all ranks.

    - name        : MPIR_CVAR_ENCRYPT_AGGREGATOR
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_DETAIL
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The roster's name for an aggregator that adds up the masked data of hear's sums and XORs.

    - name        : MPIR_CVAR_ENCRYPT_ROSTER
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_DETAIL
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The roster file that lists this job and its aggregator.

    - name        : MPIR_CVAR_ENCRYPT_IDENTITY
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_DETAIL
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The identity file with which this job proves its name to the aggregator.

=== END_MPI_T_CVAR_INFO_BLOCK ===
*/
// clang-format on
