/* The parsers of what people and schedulers give mpiexec. Each case gives the whole result, or the
 * start of the error. */
#include <string.h>

#include "../support/check.h"
#include "base/text.h"
#include "pm/input/allocation.h"
#include "pm/input/config_file.h"
#include "pm/input/host_file.h"

static char result[4096];

#define ADD(...) snprintf(result + strlen(result), sizeof result - strlen(result), __VA_ARGS__)

static void expect(const char *input, int failed, const em_error *error, const char *wanted)
{
    bool is_right = failed ? wanted[0] == '!' && strstr(error->text, wanted + 1) == error->text
                           : strcmp(result, wanted) == 0;
    if (!is_right)
        fprintf(stderr, "'%.99s' gave '%s', not '%s'\n", input, failed ? error->text : result,
                wanted);
    CHECK(is_right);
    result[0] = '\0';
}

static void list(em_hosts *hosts)
{
    for (const em_host *host = hosts->entries; host && host < hosts->entries + hosts->count;
         host++) {
        ADD("%s%s*%d", result[0] ? " " : "", host->name, host->slots);
        if (host->max_slots)
            ADD("<%d", host->max_slots);
        if (host->user || host->binding)
            ADD("(%s;%s)", host->user ? host->user : "", host->binding ? host->binding : "");
    }
    em_hosts_free(hosts);
}

static void hosts_case(int (*parse)(em_hosts *, const char *, em_error *), const char *bytes,
                       size_t size, const char *wanted)
{
    em_hosts hosts = {0};
    em_error error;
    char *text = em_text_decode(bytes, size, &error);
    int failed = !text || parse(&hosts, text, &error);
    free(text);
    list(&hosts);
    expect(bytes, failed, &error, wanted);
}

#define HOSTS(bytes, wanted) hosts_case(em_host_file_parse, bytes, sizeof(bytes) - 1, wanted)
#define SGE(bytes, wanted) hosts_case(em_sge_hosts_parse, bytes, sizeof(bytes) - 1, wanted)
#define LSF(bytes, wanted) hosts_case(em_lsf_hosts_parse, bytes, sizeof(bytes) - 1, wanted)

static void host_files(void)
{
    HOSTS("a:2\nb", "a*2 b*1");
    HOSTS("\xef\xbb\xbf# x\r\n\r\n\ta : 2#y\rb\t3 \r\n", "a*2 b*3");
    HOSTS("\xff\xfe"
          "a\0:\0"
          "2\0\r\0\n\0",
          "a*2");
    HOSTS("\xfe\xff\0a\0\n\0b", "a*1 b*1");
    HOSTS("a:2,b , c:1,", "a*2 b*1 c*1");
    HOSTS("a\na\nb\na:3", "a*2 b*1 a*3");
    HOSTS("a:0\nb SLOTS = 2 max-slots=4\nc max_slots=3\nd:2 slots=2", "b*2<4 c*3<3 d*2");
    HOSTS("a:2 user=me binding=user:0,1\na\na user=you", "a*3(me;user:0,1) a*1(you;)");
    HOSTS("10.0.0.1:2\nfd00::1\n[fd00::2]:3\nfe80::1%eth0 2\nme@a_b.c-d",
          "10.0.0.1*2 fd00::1*1 fd00::2*3 fe80::1%eth0*2 me@a_b.c-d*1");

    HOSTS("a\r\nb\0", "!line 2: byte 0x00 is not text");
    HOSTS("\xff\xfe"
          "a\0b",
          "!its UTF-16 is unreadable");
    HOSTS("a\n\nb:", "!line 3: the count ''");
    HOSTS("a:2x", "!line 1: the count '2x'");
    HOSTS("a 2.5", "!line 1: the count '2.5'");
    HOSTS("a:99999999999999999999", "!line 1: the count '9999");
    HOSTS("a:2 slots=3", "!line 1: 'a' has two counts");
    HOSTS("a slots=3 max_slots=2", "!line 1: 'a' has 3 slots, but max_slots=2");
    HOSTS("a b", "!line 1: 'b' after 'a'");
    HOSTS("a cores=2", "!line 1: 'cores=2' after 'a'");
    HOSTS("a user=", "!line 1: a setting of 'a'");
    HOSTS("a user=-o", "!line 1: '-o' is not a user's name");
    HOSTS("a,2", "!line 1: '2' is not a host's name");
    HOSTS(":2", "!line 1: '' is not a host's name");
    HOSTS("a:2:3", "!line 1: 'a:2:3' is not a host's name");
    HOSTS("-oProxyCommand", "!line 1: '-oProxyCommand' is not a host's name");
    HOSTS("a;b", "!line 1: 'a;b' is not a host's name");
    HOSTS("a\xc2\xa0", "!line 1: 'a\xc2\xa0' is not a host's name");

    char name[300];
    memset(name, 'a', sizeof name);
    hosts_case(em_host_file_parse, name, sizeof name, "!line 1: the host name 'aaa");
}

static void slurm(const char *names, const char *counts, const char *wanted)
{
    em_hosts hosts = {0};
    em_error error;
    int failed = em_slurm_hosts_parse(&hosts, names, counts, &error);
    list(&hosts);
    expect(names, failed, &error, wanted);
}

static void allocations(void)
{
    SGE("a 2 q@a UNDEFINED\n\nb 1 q@b 0,1:0,2\n", "a*2 b*1");
    SGE("a 2\nb\nc 1", "!line 2: the count ''");
    LSF(" a 2 b 16 ", "a*2 b*16");
    LSF("a 2 b", "!the count ''");

    slurm("n[08-10,7],gpu_1", "4(x3),2,1", "n08*4 n09*4 n10*4 n7*2 gpu_1*1");
    slurm("r[1-2]n[9-10]-ib", NULL, "r1n9-ib*1 r1n10-ib*1 r2n9-ib*1 r2n10-ib*1");
    slurm("a1-b2", "1", "a1-b2*1");
    slurm("n[1-3]", "1(x2)", "!SLURM_TASKS_PER_NODE does not");
    slurm("n1", "1(x2)", "!SLURM_TASKS_PER_NODE does not");
    slurm("n1", "1,1", "!SLURM_TASKS_PER_NODE does not");
    slurm("n[3-1]", NULL, "!'n[3-1]' does not start with a range");
    slurm("n[1", NULL, "!'n[1' does not start with a range");
    slurm("n[1-2000000000]", "0(x2000000000)", "!there are more than 1000000 hosts");
}

static bool is_option(const char *name)
{
    return strcmp(name, "unknown") != 0;
}

static int take(char **words, em_error *error)
{
    (void)error;
    for (; *words; words++)
        ADD("<%s>", *words);
    return 0;
}

static void config(const char *input, const char *wanted)
{
    em_arguments seen = {.is_option = is_option};
    em_error error;
    char *text = strdup(input);
    expect(input, em_config_file_parse(text, &seen, take, &error), &error, wanted);
    free(text);
}

static void config_files(void)
{
    config("-n 2 a\n\n# x\nb c # y", "<-n><2><a><:><b><c>");
    config("-l\n-n 2\na\n-genv A b\n-env C=d\nb\n-ppn=1",
           "<-l><-n><2><a><-genv><A><b><:><-env><C=d><b><-ppn=1>");
    config("a :\n: b : c\n:\nd", "<a><:><b><:><c><:><d>");
    config("a 'b \\ c' \"d \\\" \\e\" f\\ g h#i '' \\\n j\\ \nk",
           "<a><b \\ c><d \" \\e><f g><h#i><><jk>");
    config("-host h a\n-host h b", "<-host><h><a><:><-host><h><b>");

    config("a\\\nb\nc it's", "!line 3: a ' is not closed");
    config("a\n-n 2\n\n", "!line 2: no program follows");
    config("-host g a\n-host h b", "!line 2: -host names the job's hosts a second time");
    config("-configfile f", "!line 1: mpiexec reads only one");
    config("a : : b", "!line 1: no program comes before");
    config("-n", "!line 1: -n lacks a value");
    config("-genv A", "!line 1: -genv lacks a value");
    config("-env =b a", "!line 1: -env takes a variable's name");
    config("-np 2x a", "!line 1: -np takes a whole number");
    config("--N=-1 a", "!line 1: -N takes a whole number");
    config("-n 9000000 a\n-n 9000000 b", "!line 2: a job has at most");
    config("-l=1 a", "!line 1: -l takes no value");
    config("-unknown a", "!line 1: '-unknown' is not an option");
    config("-outfile %z a", "!line 1: -outfile takes at most");
    config("-outfile a% a", "!line 1: -outfile takes at most");
    config("-rankmap 0,1 a", "!line 1: -rankmap is not supported");
    config("'' a", "!line 1: a program's name is empty");
}

int main(void)
{
    host_files();
    allocations();
    config_files();
    return 0;
}
