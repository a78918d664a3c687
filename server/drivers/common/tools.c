#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/drivers/common/driver.h"

static driver_path tools_folder(void)
{
    driver_path folder = {""};
    const char *chosen = getenv("OPSERVE_NPU_DIR");
    if (chosen && *chosen) {
        if (!realpath(chosen, folder.text)) /* tools may run in another working folder */
            snprintf(folder.text, sizeof folder.text, "%s", chosen);
    } else if (readlink("/proc/self/exe", folder.text, sizeof folder.text - sizeof "npu") > 0) {
        memcpy(strrchr(folder.text, '/') + 1, "npu", sizeof "npu");
    }
    return folder;
}

static driver_path first_match(const char *parent, const char *pattern)
{
    char whole[3 * PATH_MAX];
    char *end = whole;
    driver_path found = {""}, folder = tools_folder();
    for (const char *c = folder.text; *c; c++) {
        if (strchr("*?[\\", *c))
            *end++ = '\\';
        *end++ = *c;
    }
    snprintf(end, PATH_MAX, "/%s%s", parent, pattern);

    glob_t matches;
    if (glob(whole, 0, nullptr, &matches) == 0)
        snprintf(found.text, sizeof found.text, "%s", matches.gl_pathv[0]);
    globfree(&matches);
    return found;
}

driver_path driver_tool_path(const char *pattern)
{
    return first_match("", pattern);
}

driver_path driver_package_path(const char *pattern)
{
    return first_match("lib/python3*/site-packages/", pattern);
}
