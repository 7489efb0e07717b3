package org.penstock.standin;

import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.Validator;
import org.apache.nifi.controller.AbstractControllerService;

/** The least of a service that lets NiFi's own processors run. It takes any property. */
public abstract class StandIn extends AbstractControllerService {
    @Override
    protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
        return new PropertyDescriptor.Builder().name(name).dynamic(true).addValidator(Validator.VALID).build();
    }

    protected String setting(String name) {
        return getConfigurationContext().getAllProperties().get(name);
    }
}
