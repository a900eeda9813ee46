#ifndef EM_COLL_TABLE_BUILTIN_H
#define EM_COLL_TABLE_BUILTIN_H

/* The built-in table's text. Each collective's last rule fits every call. */
extern const char em_builtin_table[];

#endif
