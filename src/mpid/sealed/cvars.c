/* The transport's settings. MPICH's build turns this block into variables. */

/* clang-format off */
/*
=== BEGIN_MPI_T_CVAR_INFO_BLOCK ===

categories:
    - name        : ENCRYPT
      description : Settings of Encrypted MPICH

cvars:
    - name        : MPIR_CVAR_ENCRYPT_WIRE
      category    : ENCRYPT
      type        : string
      default     : "tcp"
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        What carries sealed records between nodes, tcp or ucx. All ranks must agree.

    - name        : MPIR_CVAR_ENCRYPT_UCX_TCP
      category    : ENCRYPT
      type        : boolean
      default     : false
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        If true, the ucx wire may use UCX's tcp transport, which lets anyone who reaches its port
        read and write a rank's memory. For tests on a private network only.

    - name        : MPIR_CVAR_ENCRYPT_CIPHER
      category    : ENCRYPT
      type        : string
      default     : "aes-256-gcm"
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The cipher between ranks, one of aes-256-gcm, aegis-256 and aegis-128l. It must be the
        same on all ranks.

    - name        : MPIR_CVAR_ENCRYPT_IFACE
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        The network interface, such as ib0. By default each connection finds one that works.

    - name        : MPIR_CVAR_ENCRYPT_KEY_FILE
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        A key file to use, whatever starts the job. If unset, a job that gets no key from
        mpiexec or through MUNGE looks in the user's configuration folder.

    - name        : MPIR_CVAR_ENCRYPT_THREADS
      category    : ENCRYPT
      type        : int
      default     : 0
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        How many threads seal or open one large message, the caller included, up to 16. 0
        chooses from the cores that are spare.

    - name        : MPIR_CVAR_ENCRYPT_CHUNK_SIZE
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        How many bytes of a large message are sealed before they are sent, from 1K to 1M. By
        default it follows the message's size.

    - name        : MPIR_CVAR_ENCRYPT_TIMEOUT
      category    : ENCRYPT
      type        : int
      default     : 60
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        Seconds after which an unreachable host ends the job. A rank that is only computing or
        suspended never times out.

    - name        : MPIR_CVAR_ENCRYPT_REKEY_BYTES
      category    : ENCRYPT
      type        : int
      default     : 1073741824
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        Bytes after which a connection moves to its next key, from 4096 to the default. All
        ranks must agree.

    - name        : MPIR_CVAR_ENCRYPT_REPORT
      category    : ENCRYPT
      type        : boolean
      default     : false
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        If true, rank 0 prints at finalize how the job was protected.

    - name        : MPIR_CVAR_ENCRYPT_REPORT_FILE
      category    : ENCRYPT
      type        : string
      default     : ""
      class       : none
      verbosity   : MPI_T_VERBOSITY_USER_BASIC
      scope       : MPI_T_SCOPE_READONLY
      description : >-
        A file to which rank 0 writes that report as JSON. %j stands for the job's unique id, %u for
        the user, and %% for %.

=== END_MPI_T_CVAR_INFO_BLOCK ===
*/
/* clang-format on */
