export const incidentOperations = {};
