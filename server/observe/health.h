#pragma once

#include "api/exchange.h"

api_endpoint server_health;    /* GET /healthz, /v2/health/live */
api_endpoint server_readiness; /* GET /readyz, /v2/health/ready */
