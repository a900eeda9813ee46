AC_INIT([Encrypted MPICH], [1.1.0], [], [encrypted-mpich])
AC_CONFIG_SRCDIR([maint/make/mpich.mk])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign no-dependencies tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Encrypted MPICH needs Linux])])
AS_IF([! bash "$srcdir/maint/plain-path" "$(pwd)" "$(cd "$srcdir" && pwd)"],
      [AC_MSG_ERROR([cannot build in this folder])])
AS_IF([test "$prefix" != NONE && ! bash "$srcdir/maint/plain-path" "$prefix"],
      [AC_MSG_ERROR([cannot install in this folder])])
AS_IF([test "$exec_prefix $bindir $libdir $includedir $datarootdir" != \
            'NONE ${exec_prefix}/bin ${exec_prefix}/lib ${prefix}/include ${prefix}/share'],
      [AC_MSG_WARN([the installation is one tree, PREFIX/{bin,include,lib,share}: only --prefix moves it])])

: "${CFLAGS=-g -O3}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_FC
AS_IF([test -z "$FC"], [AC_MSG_ERROR([no Fortran compiler: install gfortran, or set FC])])
AC_CHECK_TOOL([AR], [ar])
dnl The newest call that we use is memfd_create.
AC_MSG_CHECKING([for glibc 2.27 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <features.h>
#if !__GLIBC_PREREQ(2, 27)
#error too old
#endif]])], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([Encrypted MPICH needs glibc 2.27 or later: build it on a newer system])])
m4_foreach_w([tool], [patch perl python3 sha256sum xz],
  [AS_IF([! command -v tool >/dev/null], [AC_MSG_ERROR([the build needs tool: install it])])
])

AC_ARG_VAR([EMPICH_CACHE], [folder that keeps the source tarballs and stock MPICH between builds])
: "${EMPICH_CACHE:=$(pwd)/cache}"
EMPICH_CACHE=$(realpath -m -- "$EMPICH_CACHE")
AC_ARG_VAR([MPICH_OPTIONS], [more options for MPICH's configure, such as --with-slurm=DIR])

dnl EM_WITH_SOURCE(name, variable, description)
AC_DEFUN([EM_WITH_SOURCE],
  [AC_ARG_WITH([$1-source],
     [AS_HELP_STRING([--with-$1-source=PATH|URL], [the $3 tarball (default: from the Debian mirror)])],
     [AS_CASE([$withval], [*://*], [$2=$withval],
        [test -f "$withval" || AC_MSG_ERROR([--with-$1-source: no such file: $withval])
         $2=$(realpath -- "$withval")])])
   AC_SUBST([$2])])
EM_WITH_SOURCE([mpich], [MPICH_SOURCE], [MPICH 4.2.1])
EM_WITH_SOURCE([boringssl], [BORINGSSL_SOURCE], [BoringSSL])
EM_WITH_SOURCE([libsodium], [LIBSODIUM_SOURCE], [libsodium 1.0.22])

dnl EM_WITH_LIBRARY(name, header, library, function, if-found, if-absent, [oldest version, its #if])
dnl A library that the user asks for must be there; a site's copy is found at run time by RUNPATH.
AC_DEFUN([EM_WITH_LIBRARY],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [use the $1 installed under DIR])],
     [em_where=$withval], [em_where=check])
   em_found=no
   AS_CASE([$em_where], [yes|no|check|/usr], [],
     [em_where=$(realpath -m -- "$em_where")
      test -f "$em_where/include/$2" || AC_MSG_ERROR([--with-$1: $em_where/include/$2 is missing])
      CPPFLAGS="$CPPFLAGS -isystem $em_where/include"
      for em_dir in "$em_where/lib64" "$em_where/lib"; do
        test -d "$em_dir" && LDFLAGS="$LDFLAGS -L$em_dir -Wl,-rpath,$em_dir"
      done])
   AS_IF([test "$em_where" != no], [AC_CHECK_HEADER([$2], [AC_CHECK_LIB([$3], [$4], [em_found=yes])])])
   m4_ifval([$7], [AS_IF([test $em_found = yes],
     [AC_MSG_CHECKING([for $1 $7 or later])
      AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <$2>
#if !($8)
#error too old
#endif]])], [], [em_found=no])
      AC_MSG_RESULT([$em_found])
      AS_IF([test $em_found = no && test "$em_where" != check],
        [AC_MSG_ERROR([--with-$1: this $1 is older than $7. Install a newer one, or give --without-$1])])])])
   AS_IF([test $em_found = yes], [AS_CASE([$em_where], [check|/usr], [em_where=yes]); $5],
         [test "$em_where" = check || test "$em_where" = no], [$6],
         [AC_MSG_ERROR([--with-$1: cannot use $2 and lib$3; config.log says why])])])

EM_WITH_LIBRARY([hwloc], [hwloc.h], [hwloc], [hwloc_topology_init],
  [HWLOC=$em_where],
  [AC_MSG_ERROR([hwloc is required: install libhwloc-dev (hwloc-devel), or give --with-hwloc=DIR])])
EM_WITH_LIBRARY([ucx], [ucp/api/ucp.h], [ucp], [ucp_am_send_nbx],
  [FEATURES="$FEATURES -DHAVE_UCX" UCX_LIBS="-lucp -lucs" UCX=$em_where wires="tcp ucx"], [wires=tcp])
EM_WITH_LIBRARY([ipsec-mb], [intel-ipsec-mb.h], [IPSec_MB], [init_mb_mgr_auto],
  [FEATURES="$FEATURES -DHAVE_IPSEC_MB" IPSEC_MB_LIBS=-lIPSec_MB bulk=ipsec-mb], [bulk=BoringSSL],
  [1.3], [IMB_VERSION_NUM >= 0x10300])
dnl libempich reads and writes SEAL's files with these.
EM_WITH_LIBRARY([zlib], [zlib.h], [z], [inflate], [:],
  [AC_MSG_ERROR([zlib is required: install zlib1g-dev (zlib-devel), or give --with-zlib=DIR])])
EM_WITH_LIBRARY([zstd], [zstd.h], [zstd], [ZSTD_compressStream2], [:],
  [AC_MSG_ERROR([zstd is required: install libzstd-dev (libzstd-devel), or give --with-zstd=DIR])])
EM_WITH_LIBRARY([libb2], [blake2.h], [b2], [blake2b_init_param], [:],
  [AC_MSG_ERROR([libb2 is required: install libb2-dev (libb2-devel), or give --with-libb2=DIR])])
AC_SUBST([HWLOC])
AC_SUBST([UCX])
AC_SUBST([FEATURES])
AC_SUBST([UCX_LIBS])
AC_SUBST([IPSEC_MB_LIBS])

dnl AEGIS is optional. It comes from a named tarball, the site's libsodium or the mirror's tarball.
dnl Its header first appeared in 1.0.19.
em_aegis=no
AS_IF([test -n "$LIBSODIUM_SOURCE" && test -z "$with_libsodium"], [em_try=yes],
  [EM_WITH_LIBRARY([libsodium], [sodium/crypto_aead_aegis256.h], [sodium], [crypto_aead_aegis256_encrypt],
     [em_aegis="the site's libsodium" LIBSODIUM_LIBS=-lsodium], [em_try=$em_where])])
AS_IF([test "$em_aegis" = no && test "$em_try" != no],
  [AS_IF([timeout 120 bash "$srcdir/maint/fetch" libsodium "$EMPICH_CACHE" "$LIBSODIUM_SOURCE" \
            >/dev/null 2>conftest.fetch],
     [em_aegis="the pinned libsodium" PINNED_LIBSODIUM=yes],
     [test -n "$LIBSODIUM_SOURCE"], [AC_MSG_ERROR([--with-libsodium-source: $(cat conftest.fetch)])],
     [cat conftest.fetch >&AS_MESSAGE_LOG_FD
      AC_MSG_WARN([going on without the AEGIS ciphers: there is no libsodium 1.0.19 or later, and its source could not be fetched (config.log says why). To have them, give --with-libsodium=DIR or --with-libsodium-source=PATH])])])
AS_IF([test "$em_aegis" != no], [FEATURES="$FEATURES -DHAVE_LIBSODIUM"])
AC_SUBST([LIBSODIUM_LIBS])
AC_SUBST([PINNED_LIBSODIUM])

AC_ARG_WITH([boringssl],
  [AS_HELP_STRING([--with-boringssl=DIR],
     [use DIR/include and a position-independent libcrypto.a in DIR/lib, lib64 or build])],
  [for em_dir in lib lib64 build build/crypto; do
     test -f "$withval/$em_dir/libcrypto.a" && SITE_BORINGSSL_LIB=$(realpath -- "$withval/$em_dir/libcrypto.a")
   done
   test -n "$SITE_BORINGSSL_LIB" || AC_MSG_ERROR([--with-boringssl: no libcrypto.a under $withval])
   test -f "$withval/include/openssl/is_boringssl.h" ||
     AC_MSG_ERROR([--with-boringssl: $withval/include does not hold BoringSSL's headers])
   SITE_BORINGSSL_INCLUDE=$(realpath -- "$withval/include")])
AC_SUBST([SITE_BORINGSSL_LIB])
AC_SUBST([SITE_BORINGSSL_INCLUDE])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings in our code errors])],
  [test "$enableval" = yes && WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([wires: $wires; bulk AES-GCM: $bulk; AEGIS: $em_aegis; prefix: $prefix])
