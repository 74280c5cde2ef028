package api

// PathConsole is where every gateway serves the web console.
const PathConsole = "/console"
