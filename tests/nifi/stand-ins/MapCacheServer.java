package org.penstock.standin;

/** It lets a flow name a server. The client keeps the entries itself. */
public class MapCacheServer extends StandIn {}
