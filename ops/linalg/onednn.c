#include "ops/linalg/onednn.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ops/core/kernel.h"

static const ops_onednn *module;
static char failure[200];

/* The folder of the program or shared library that holds this code. */
static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info info;
    struct link_map *object = nullptr;
    if (!dladdr1(&module, &info, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* Where the build and the installation put it; failing that, where the loader looks. */
static void *open_module(void)
{
    static const char *const places[] = {".", "opserve", "../lib/opserve"};
    char folder[PATH_MAX], path[PATH_MAX + 64];
    if (find_own_folder(folder)) {
        for (int i = 0; i < OPS_LENGTH(places); i++) {
            snprintf(path, sizeof path, "%s/%s/%s", folder, places[i], OPS_ONEDNN_MODULE);
            if (access(path, F_OK) == 0)
                return dlopen(path, RTLD_NOW);
        }
    }
    return dlopen(OPS_ONEDNN_MODULE, RTLD_NOW);
}

static void load(void)
{
    void *library = open_module();
    ops_onednn_start_fn *start = library ? dlsym(library, "ops_onednn_start") : nullptr;
    module = start ? start() : nullptr;
    if (!module)
        snprintf(failure, sizeof failure, "%s", start ? "it did not start" : dlerror());
}

const ops_onednn *ops_load_onednn(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return module;
}

bool ops_fail_onednn(ops_call *call)
{
    if (call->error.status != OPS_OK || !ops_check_deadline(call->deadline, &call->error))
        return false;
    if (ops_load_onednn())
        return ops_fail(call, OPS_NO_MEMORY, OPS_NO_ARG, "oneDNN ran out of memory in %s",
                        call->op->name);
    return ops_fail(call, OPS_UNAVAILABLE, OPS_NO_ARG,
                    "%s needs oneDNN (%s); install libdnnl-dev and run make, or use an image with "
                    "oneDNN in it",
                    call->op->name, failure);
}
