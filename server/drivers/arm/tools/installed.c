#include <stdlib.h>
#include <string.h>

#include "server/drivers/arm/tools/tool.h"

/* pip records a package in a folder NAME-VERSION.dist-info, with "_" for each "-" of the name. */
static char *installed_version(const char *package)
{
    char pattern[128];
    size_t length = strlen(package);
    snprintf(pattern, sizeof pattern, "%s-*.dist-info", package);
    for (size_t i = 0; i < length; i++)
        if (pattern[i] == '-')
            pattern[i] = '_';
    driver_path record = driver_package_path(pattern);
    if (!record.text[0])
        return nullptr;
    const char *version = strrchr(record.text, '/') + 1 + length + 1;
    return strndup(version, strlen(version) - strlen(".dist-info"));
}

void tool_require(driver_backend *backend, const char *package)
{
    char *text = installed_version(package);
    if (text) {
        driver_tool *tool = backend->tools;
        while (tool->name)
            tool++;
        *tool = (driver_tool){package, text};
    } else if (!backend->missing) {
        bool printed = asprintf(&text,
                                "the PyPI package %s is not installed; run `make npu-tools`, or "
                                "set OPSERVE_NPU_DIR to a Python environment that has it",
                                package) >= 0;
        backend->missing = printed ? text : package;
    }
}
