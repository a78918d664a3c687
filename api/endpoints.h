/* What the server's routes lead to. */
#pragma once

#include "api/exchange.h"

api_endpoint api_run_op, api_plan_op, api_compile_op;          /* POST /ops/{name}[/...] */
api_endpoint api_run_graph, api_plan_graph, api_compile_graph; /* POST /graph[/...] */
api_endpoint api_run_model, api_plan_model, api_compile_model; /* POST /models/{name}[/...] */

api_endpoint api_list_ops, api_describe_op;       /* GET /ops[/{name}] */
api_endpoint api_list_models, api_describe_model; /* GET /models[/{name}] */
api_endpoint api_list_backends;                   /* GET /backends */
api_endpoint api_openapi;                         /* GET /openapi.json */
api_endpoint api_page;                            /* GET / */

/* The Open Inference Protocol. M is /v2/models/{name}, with or without /versions/1. */
api_endpoint api_v2_server;      /* GET /v2 */
api_endpoint api_v2_index;       /* POST /v2/repository/index */
api_endpoint api_v2_model;       /* GET M */
api_endpoint api_v2_model_ready; /* GET M/ready */
api_endpoint api_v2_config;      /* GET M/config */
api_endpoint api_v2_infer;       /* POST M/infer */
