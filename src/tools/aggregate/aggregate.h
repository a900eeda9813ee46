#ifndef EM_TOOLS_AGGREGATE_H
#define EM_TOOLS_AGGREGATE_H

int em_aggregate_main(int argc, char **argv);

#endif
